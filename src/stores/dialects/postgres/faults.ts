import { codeOf } from '../../../core/errors.js';
import type { Fault } from '../../transactional/backend.js';

const FAULTS: Record<string, Fault> = {
  '40001': 'contention',
  '40P01': 'contention',
  '55P03': 'lock-timeout',
  '25P02': 'aborted',
  '23505': 'unique',
  '25P01': 'no-transaction',
};

export const faultOf = (error: unknown): Fault | undefined => FAULTS[codeOf(error) ?? ''];

export const contention = (message: string): Error => Object.assign(new Error(message), { code: '40001' });
