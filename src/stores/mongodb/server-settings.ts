import type { Db } from 'mongodb';
import { messageOf } from '../../core/errors.js';
import type { Weakness } from '../../core/oversight.js';

const SETTING = 'writeConcernMajorityJournalDefault';

export async function weakSettings(db: Db): Promise<Weakness[]> {
  try {
    const { config } = await db.admin().command({ replSetGetConfig: 1 });
    const message = `${SETTING} is false, so a crash can lose commits whose messages have been acknowledged. Set it to true.`;
    return config[SETTING] === false ? [{ level: 'problem', message }] : [];
  } catch (error) {
    // It takes the clusterMonitor role, and a router has no such command.
    return [{ level: 'warning', message: `Make sure that ${SETTING} is true. It cannot be read: ${messageOf(error)}` }];
  }
}
