import { findingColumns } from '../../admin/columns.js';
import type { PageMaker } from '../page.js';
import { card, confirmButton, table } from '../parts.js';

export const doctor: PageMaker = async ({ admin, status: reading }) => {
  // Why there is no status may be the very thing to find.
  const status = await reading.catch(() => undefined);
  return {
    section: 'doctor',
    title: 'Doctor',
    lead: 'What weakens the guarantee, if anything does.',
    aside: status?.outbox && confirmButton({ do: 'prune' }, 'Forget expired records'),
    content: card(undefined, table(findingColumns(false), await admin.doctor({ status }))),
  };
};
