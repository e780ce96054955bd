import { printable, printableLines } from '../admin/words.js';

/** Markup that we have written. Whatever else goes into a page is text. */
export class Html {
  readonly markup: string;

  constructor(markup: string) {
    this.markup = markup;
  }
}

export type Content = Html | string | number | false | undefined | readonly Content[];

const asText = (text: string): string => text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

function render(content: Content): string {
  if (content instanceof Html) return content.markup;
  if (typeof content === 'object') return content.map(render).join('');
  return content === false || content === undefined ? '' : asText(printable(String(content)));
}

/** Values may stand between tags, and in attributes with quotes. */
export const html = (markup: TemplateStringsArray, ...values: Content[]): Html =>
  new Html(markup.reduce((whole, part, index) => whole + render(values[index - 1]) + part));

export const lines = (text: string): Html => new Html(asText(printableLines(text).join('\n')));

/** For a value that must come back from a form as it is. It must hold no line break. */
export const exactly = (text: string): Html => new Html(asText(text));

export type Query = Record<string, string | readonly string[] | undefined>;

export const entriesOf = (query: Query): [string, string][] =>
  Object.entries(query).flatMap(([name, value = []]) => [value].flat().map((each): [string, string] => [name, each]));

/** Every address is only a query, so the dashboard need not know where it is mounted. */
export const address = (query: Query): string => `?${new URLSearchParams(entriesOf(query))}`;

export const href = (query: Query): Html => exactly(address(query));
