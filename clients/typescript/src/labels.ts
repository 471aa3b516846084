import { type MessageInitShape, create } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import type { Client } from "./client.js";
import {
  type Answer,
  AnswerSchema,
  type Label,
  type LabelSchema,
} from "./gen/pickwise/v1/labels_pb.js";
import { labelledItems } from "./listings.js";

/** A label as a plain value, by the campaign's task. Regions are counts by class. */
export interface LabelOf {
  class: string;
  tags: string[];
  number: number;
  regions: Record<string, number>;
}
export type Task = keyof LabelOf;

/** Tags may also be given as a Set, and counts as a Map. */
export type GivenLabel =
  | LabelOf[Task]
  | readonly string[]
  | ReadonlySet<string>
  | ReadonlyMap<string, number>;

const TASKS = { className: "class", tags: "tags", number: "number", regions: "regions" } as const;

/** Pairs of an id and a label, such as a Map, as the `answers` of SubmitLabels. */
export function answers(labelled: Iterable<readonly [string, GivenLabel]>): Answer[] {
  return Array.from(labelled, ([id, label]) =>
    create(AnswerSchema, { id, outcome: { case: "label", value: message(id, label) } }),
  );
}

/** Whether the kind suits the campaign's task is for the server to say. */
function message(id: string, label: unknown): MessageInitShape<typeof LabelSchema> {
  if (typeof label === "string") return { value: { case: "className", value: label } };
  if (typeof label === "number") return { value: { case: "number", value: label } };
  if (Array.isArray(label) || label instanceof Set) {
    const names = [...label];
    if (names.every((name) => typeof name === "string")) {
      return { value: { case: "tags", value: { names } } };
    }
  } else if (label instanceof Map || isPlainObject(label)) {
    const counts = label instanceof Map ? [...label] : Object.entries(label);
    if (counts.every(([name, count]) => typeof name === "string" && isInt32(count))) {
      return { value: { case: "regions", value: { counts: Object.fromEntries(counts) } } };
    }
  }
  throw new ConnectError(
    `the label of id ${id} must be a string, a list of strings, a number or whole counts by class`,
    Code.InvalidArgument,
  );
}

/** Any other object, such as a promise that was not awaited, would pass for "no regions". */
function isPlainObject(value: unknown): value is object {
  return value != null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

function isInt32(value: unknown): boolean {
  return typeof value === "number" && value === (value | 0);
}

/** The class, tags, number or counts in a reply's `Label`, such as one of Predict's `values`. */
export function labelValue(label: Label | undefined): LabelOf[Task] | undefined {
  const held = label?.value;
  if (held?.case === "tags") return held.value.names;
  return held?.case === "regions" ? held.value.counts : held?.value;
}

/**
 * The consensus label of each labelled item, by id. `task` gives the labels their type, and is
 * "class" if left out. With `final`, only the items that a final answer has settled count. A number
 * in place of the options is the size of a page.
 */
export async function labels<T extends Task = "class">(
  client: Client,
  campaign: string,
  options: number | { task?: T; pageSize?: number; final?: boolean } = {},
): Promise<Map<string, LabelOf[NoInfer<T>]>> {
  const { task = "class", pageSize, final } =
    typeof options === "number" ? { pageSize: options } : options;
  const found = new Map<string, LabelOf[T]>();
  for await (const item of labelledItems(client, campaign, { pageSize })) {
    if (!item.label?.value.case || (final && !item.final)) continue;
    const actual = TASKS[item.label.value.case];
    if (actual !== task) {
      const cause = `the task of campaign ${campaign} is not "${task}": pass { task: "${actual}" }`;
      throw new ConnectError(cause, Code.InvalidArgument);
    }
    found.set(item.id, labelValue(item.label) as LabelOf[T]);
  }
  return found;
}
