const KEYWORD = /\b(?:begin|start|commit|end|abort|rollback|prepare)\b/i;

// Where a comment, a string or a quoted name starts. Their ends are found with indexOf, which needs no stack.
const OPENER = /--|\/\*|['"`]|(?<![\w$])\$(?:[a-z_]\w*)?\$/gi;
const MYSQL_OPENER = /--|#|\/\*|['"`]/g;
const CLOSERS: Record<string, string> = { '--': '\n', '#': '\n', '/*': '*/' };

// A `*/` that is left over ends one of PostgreSQL's nested comments, so a statement may follow.
const CONTROL = /(?:^|;|\*\/)\s*(?:begin|start|commit|abort|prepare\s+transaction|rollback(?!(?:\s+\w+)?\s+to\b))\b/i;
const END = /(?:^|;|\*\/)\s*end\b/i;
const HAS_BODY = /\bcreate\s+(?:temp\w*\s+)?trigger\b|\bbegin\s+atomic\b/i;

/** True if a statement in `sql` would begin or end a transaction. Savepoints do neither. */
export function controlsTransaction(sql: string): boolean {
  if (!KEYWORD.test(sql)) return false;
  const code = withoutText(sql);
  return CONTROL.test(code) || (END.test(code) && !HAS_BODY.test(code));
}

const COMMITS_IN_MYSQL =
  /(?:^|;)\s*(?:alter|(?:create|drop)(?!\s+temporary\b)|rename|truncate|grant|revoke|(?:un)?lock|analyze|optimize|repair|check|flush|xa|set\b[^;]*\bautocommit)\b/i;

/** True if MySQL would commit before a statement in `sql`, or stop holding back what follows it. */
export const commitsImplicitly = (sql: string): boolean => COMMITS_IN_MYSQL.test(withoutText(sql));

const MENTIONS_CALL = /call|execute/i;
// `for` is that of MariaDB's SET STATEMENT. Functions and triggers cannot end a transaction.
const RUNS_UNSEEN_SQL = /(?:^|;|\bfor\b)\s*(?:call|execute)\b/i;

/** True if `sql` calls a stored procedure, or a statement that was prepared in SQL. In MySQL either can commit. */
export const runsUnseenSql = (sql: string): boolean =>
  MENTIONS_CALL.test(sql) && RUNS_UNSEEN_SQL.test(withoutText(sql));

/** The same statements, spelt so that the readings here take for comments and strings just what MySQL does. */
export function fromMysql(statement: string): string {
  // What stands in /*! */, or in MariaDB's /*M! */, is executed. Two dashes start a comment only before a space.
  const sql = statement
    .replace(/\\./gs, '__')
    .replace(/\/\*M?!\d*/g, ' ')
    .replace(/-(?=-\S)/g, '- ');
  return sql.includes('#') ? withoutText(sql, (text) => (text[0] === '#' ? '' : text), MYSQL_OPENER) : sql;
}

const MENTIONS_SAVEPOINT = /\b(?:savepoint|release|rollback)\b/i;
const SAVEPOINT_COMMAND =
  /(?:^|;)\s*(savepoint|release|rollback)(?:\s+(?:work|transaction))?(?:\s+to)?(?:\s+savepoint)?\s+([^\s;]+)/gi;

export function savepointCommands(sql: string): { verb: string; name: string }[] {
  if (!MENTIONS_SAVEPOINT.test(sql)) return [];
  // A quoted name is kept, with whatever could be taken for syntax spelt out.
  const code = withoutText(sql, (text) =>
    /^['"`]/.test(text) ? text.slice(1, -1).replace(/\W/g, (character) => `_${character.charCodeAt(0)}`) : '',
  );
  return Array.from(code.toLowerCase().matchAll(SAVEPOINT_COMMAND), ([, verb = '', name = '']) => ({ verb, name }));
}

/** `keep` gives what is to stand for each comment, string or quoted name. */
function withoutText(sql: string, keep?: (text: string) => string, openers = OPENER): string {
  let code = '';
  let from = 0;
  while (true) {
    openers.lastIndex = from;
    const opener = openers.exec(sql);
    if (!opener) return code + sql.slice(from);
    code += `${sql.slice(from, opener.index)} `;
    const closer = CLOSERS[opener[0]] ?? opener[0];
    const hasEscapes = closer === "'" && /\We$/i.test(sql.slice(Math.max(0, opener.index - 2), opener.index));
    let end = sql.indexOf(closer, openers.lastIndex);
    while (hasEscapes && end >= 0 && isEscaped(sql, end)) end = sql.indexOf(closer, end + 1);
    if (end < 0) return code;
    from = end + closer.length;
    if (keep) code += keep(sql.slice(opener.index, from));
  }
}

function isEscaped(sql: string, index: number): boolean {
  let backslashes = 0;
  while (sql[index - backslashes - 1] === '\\') backslashes++;
  return backslashes % 2 === 1;
}
