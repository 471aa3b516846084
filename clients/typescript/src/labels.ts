import { create } from "@bufbuild/protobuf";
import type { Client } from "./client.js";
import { type Answer, AnswerSchema } from "./gen/pickwise/v1/labels_pb.js";

/** Pairs of an id and a class, such as a Map, as the `answers` of SubmitLabels. */
export function answers(labelled: Iterable<readonly [string, string]>): Answer[] {
  return Array.from(labelled, ([id, value]) =>
    create(AnswerSchema, {
      id,
      outcome: { case: "label", value: { value: { case: "className", value } } },
    }),
  );
}

/** The consensus label of each labelled item, by id. */
export async function labels(client: Client, campaign: string, pageSize = 20_000) {
  const found = new Map<string, string>();
  let pageToken = "";
  do {
    const page = await client.listLabels({ campaign, pageSize, pageToken });
    for (const { id, label } of page.items) {
      if (label?.value.case === "className") found.set(id, label.value.value);
    }
    pageToken = page.nextPageToken;
  } while (pageToken);
  return found;
}
