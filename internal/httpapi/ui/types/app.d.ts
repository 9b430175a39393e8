/** An element that is yet to be drawn. */
interface VNode {
  tag: string;
  attributes: Attributes;
  children: (VNode | string)[];
}

/** Besides HTML's attributes and on... handlers, these three mean something to lib/dom.js. */
interface Attributes {
  /** Tells an element from its siblings, so that it keeps its focus when they move. */
  key?: string;
  style?: Record<string, string>;
  /** Is called each time that the element has been drawn. */
  drawn?: (element: Element) => void;
  [name: string]: unknown;
}

/** A string is always text. Nothing is drawn for false, null and undefined. */
type Child = VNode | string | false | null | undefined | Child[];

type View = () => Child;

/** What a page is given. It lasts until the address changes. */
interface Visit {
  /** What follows the page's own part of the path, decoded. */
  name: string;
  params: URLSearchParams;
  caller(): Caller;
  /** Is aborted when the visitor leaves. */
  signal: AbortSignal;
  redraw(): void;
  /** Loads the page now, with all that is too costly to poll. */
  refresh(): void;
}

/** One round of loading. */
interface Round {
  queues: Queue[];
  /** The queue that the address picks. It throws if there is none. */
  queue(): Queue;
  /** The visitor asked for this round, so it may do what costs more in a long queue. */
  asked: boolean;
}

interface Page {
  title: string;
  /** The path of the tab that it belongs under. */
  tab: string;
  load(round: Round): Promise<View>;
}

interface Column<Row> {
  name: string;
  cell(row: Row): Child;
  /** Classes for its cells: see css/table.css. */
  kind?: string;
}

/** What the frame around a page shows. */
interface Frame {
  caller: Caller;
  queues: Queue[];
  members: Members | null;
  paused: boolean;
  /** Why the server is not answering, or empty. */
  trouble: string;
  /** When the page was last loaded, or 0. */
  loadedAt: number;
}
