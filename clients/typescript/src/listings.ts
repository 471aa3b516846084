import type { Client } from "./client.js";
import type { ListedDisplay } from "./gen/pickwise/v1/displays_pb.js";
import type { LabelledItem } from "./gen/pickwise/v1/labels_pb.js";
import { pages } from "./pages.js";

/**
 * Every answered item with its votes. With `withdrawn` the votes are those that were taken back,
 * and with `history` all that were corrected, taken back or queued again.
 */
export async function* labelledItems(
  client: Client,
  campaign: string,
  options: { withdrawn?: boolean; history?: boolean; pageSize?: number } = {},
): AsyncGenerator<LabelledItem> {
  const request = { campaign, ...options, pageSize: options.pageSize ?? 20_000 };
  for await (const page of pages((pageToken) => client.listLabels({ ...request, pageToken }))) {
    yield* page.items;
  }
}

/** The campaign's displays, the oldest first. With `open`, those whose lease still holds items. */
export async function* displays(
  client: Client,
  campaign: string,
  options: { open?: boolean; pageSize?: number } = {},
): AsyncGenerator<ListedDisplay> {
  const request = { campaign, ...options };
  for await (const page of pages((pageToken) => client.listDisplays({ ...request, pageToken }))) {
    yield* page.displays;
  }
}

/** The ids of the campaign's test set. */
export async function* testItems(
  client: Client,
  campaign: string,
  options: { pageSize?: number } = {},
): AsyncGenerator<string> {
  const request = { campaign, ...options };
  for await (const page of pages((pageToken) => client.listTestItems({ ...request, pageToken }))) {
    yield* page.ids;
  }
}
