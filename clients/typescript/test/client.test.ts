// Needs a server, named by PICKWISE_URL and PICKWISE_TOKEN. `make test-typescript` starts one.
import assert from "node:assert/strict";
import { test } from "node:test";
import {
  Code,
  PickwiseError,
  type Task,
  answers,
  connect,
  displays,
  labelValue,
  labelledItems,
  labels,
  pack,
  testItems,
  unpack,
  upload,
} from "../src/index.js";

const url = process.env.PICKWISE_URL;
assert.ok(url, "set PICKWISE_URL");
const client = connect(url);

const ids = ["007", "__proto__", "森", "<b>", ...Array.from({ length: 56 }, (_, row) => `i${row}`)];
const vectors = ids.map((_, row) => [row % 2, 1 - (row % 2), Math.sin(row) / 10]);
const truth = (id: string) => (ids.indexOf(id) % 2 ? "odd" : "even");

async function begin(name: string, task?: Task): Promise<string> {
  await client.createPool({ pool: name, dim: 3 });
  await upload(client, name, { ids, vectors });
  await client.createCampaign({ campaign: name, pool: name, settings: { task } });
  return name;
}

function refusal(code: Code, words: RegExp) {
  return (error: unknown) => {
    assert.ok(error instanceof PickwiseError);
    assert.match(error.message, words);
    assert.equal(error.code, code);
    return true;
  };
}

test("labels from displays are kept exactly and teach the head", async () => {
  const campaign = await begin("loop");
  const { display } = await client.selectDisplay({ campaign, size: 10 });
  assert.equal(display?.items.length, 10);
  const labelled = [...display.items.map((item) => item.id), ...ids.slice(0, 4)];
  const given = new Map(labelled.map((id) => [id, truth(id)]));
  await client.submitLabels({ campaign, answers: answers(given) });
  const kept: Map<string, string> = await labels(client, campaign, 3);
  assert.deepEqual(kept, given);
  const predicted = await client.predict({ campaign, vectors: pack(vectors) });
  assert.deepEqual(predicted.labels, ids.map(truth));
  const even = predicted.classes.indexOf("even");
  const rows = unpack(predicted.probabilities);
  assert.deepEqual(
    rows.map((row) => (row[even]! > 0.5 ? "even" : "odd")),
    ids.map(truth),
  );
});

test("a campaign starts from class vectors and another's weights", async () => {
  const pool = await begin("named");
  const classVectors = { even: pack([[0, 1, 0]]), odd: pack([vectors[1]!, vectors[3]!]) };
  const campaign = "named-2";
  const made = await client.createCampaign({ campaign, pool, classVectors, weightsFrom: pool });
  assert.deepEqual(made.campaign?.classVectorCounts, { even: 1, odd: 2 });
  assert.deepEqual((await client.predict({ campaign, ids })).labels, ids.map(truth));
  const likeVectors = pack([[1, 0, 0]]);
  const { display } = await client.selectDisplay({ campaign, size: 2, likeVectors });
  assert.deepEqual(display?.items.map((item) => truth(item.id)), ["odd", "odd"]);
});

test("tags are kept, with the empty set, and predicted", async () => {
  const campaign = await begin("tagged", "tags");
  const tags = (id: string) => (truth(id) === "odd" ? ["__proto__", "森"] : []);
  const given = new Map(ids.slice(0, 30).map((id) => [id, tags(id)]));
  const asSets = Array.from(given, ([id, names]) => [id, new Set(names)] as const);
  await client.submitLabels({ campaign, answers: answers(asSets.slice(0, 10)) });
  await client.submitLabels({ campaign, answers: answers([...given].slice(10)) });
  const kept: Map<string, string[]> = await labels(client, campaign, { task: "tags", pageSize: 7 });
  assert.deepEqual(kept, given);
  const { values } = await client.predict({ campaign, ids });
  assert.deepEqual(values.map(labelValue), ids.map(tags));
});

test("numbers are kept exactly, with 0, and predicted", async () => {
  const campaign = await begin("scored", "number");
  const score = (id: string) => (truth(id) === "odd" ? 0.1 + 0.2 : 0);
  const given = new Map(ids.slice(0, 30).map((id) => [id, score(id)]));
  await client.submitLabels({ campaign, answers: answers(given) });
  const kept: Map<string, number> = await labels(client, campaign, { task: "number" });
  assert.deepEqual(kept, given);
  const { values, deviations } = await client.predict({ campaign, ids });
  assert.equal(deviations.length, ids.length);
  assert.ok(ids.every((id, row) => Math.abs(Number(labelValue(values[row])) - score(id)) < 0.05));
});

test("counts are kept, and the platform's regions and scores steer the displays", async () => {
  const campaign = await begin("boxed", "regions");
  const odd = Object.fromEntries([["__proto__", 3], ["constructor", 1]]);
  const given = answers([["i0", { car: 2, bus: 0 }], ["i1", {}], ["i2", new Map([["森", 1]])]]);
  await client.submitLabels({ campaign, answers: [...given, ...answers([["i3", odd]])] });
  const kept: Map<string, Record<string, number>> = await labels(client, campaign, {
    task: "regions",
  });
  assert.deepEqual(Object.fromEntries(kept), { i0: { car: 2 }, i1: {}, i2: { 森: 1 }, i3: odd });
  const regions = [{ className: "car", confidence: 0.5 }];
  await client.submitRegions({ campaign, items: ids.map((id) => ({ id, regions })) });
  await client.submitScores({ campaign, ids, scores: ids.map((_, row) => row) });
  const { display } = await client.selectDisplay({ campaign, size: 2 });
  assert.ok(display?.items.every(({ id }) => ids.indexOf(id) >= 30));
  assert.ok(!("region-doubt" in display!.abstained));
});

test("a label of no kind or of the wrong kind is refused with its id", async () => {
  for (const label of [null, undefined, true, [1], { car: 1.5 }, { car: "1" }, Promise.resolve("a")]) {
    assert.throws(() => answers([["i9", label as never]]), refusal(Code.InvalidArgument, /id i9/));
  }
  const campaign = await begin("strict", "number");
  for (const label of ["3", NaN]) {
    const sent = client.submitLabels({ campaign, answers: answers([["i9", label]]) });
    await assert.rejects(sent, refusal(Code.InvalidArgument, /'number'.*'i9'/));
  }
  await client.submitLabels({ campaign, answers: answers([["i9", 3]]) });
  await assert.rejects(labels(client, campaign), refusal(Code.InvalidArgument, /task: "number"/));
});

test("attributes are set and cleared without vectors", async () => {
  const [pool, some] = [await begin("notes"), ids.slice(0, 2)];
  await upload(client, pool, { ids: some, attributes: { note: ["Ann", "Bob"], cost: [1, 2] } });
  await upload(client, pool, { ids: some, attributes: { note: [null, null], cost: [null, 3] } });
  const [note, cost] = (await client.getItems({ pool, ids: some })).items?.attributes ?? [];
  assert.deepEqual([...(note?.texts ?? []), ...(cost?.numbers ?? [])], ["", "", NaN, 3]);
});

test("a large upload goes in chunks and comes back as it was", async () => {
  let requests = 0;
  const counting = connect(url, { fetch: (...request) => (requests++, fetch(...request)) });
  const many = Array.from({ length: 600 }, (_, row) => `${row}`);
  const wide = many.map((_, row) => new Float32Array(4096).fill(row + 0.5));
  const attributes = { url: many.map((id) => `${id}.png`), cost: many.map(Number) };
  await client.createPool({ pool: "wide", dim: 4096 });
  const stored = await upload(counting, "wide", { ids: many, vectors: wide, attributes });
  assert.deepEqual([requests, stored], [2, { added: 600, replaced: 0, unchanged: 0 }]);
  const { items } = await client.getItems({ pool: "wide", ids: ["1", "599"], withVectors: true });
  assert.deepEqual(unpack(items?.vectors), [wide[1], wide[599]]);
  const halves = pack([new Float32Array(2048), new Float32Array(2048)]);
  await assert.rejects(client.searchItems({ pool: "wide", vectors: halves }), /4096, not 2048/);
  const columns = items?.attributes.map(({ name, texts, numbers }) => [
    name,
    [...texts, ...numbers],
  ]);
  assert.deepEqual(Object.fromEntries(columns ?? []), {
    url: ["1.png", "599.png"],
    cost: [1, 599],
  });
});

test("lists that do not line up are refused before anything is sent", async () => {
  const two = { ids: ["a", "b"], vectors: [[1], [2]] };
  for (const [batch, words] of [
    [{ ...two, vectors: [[1]] }, /vectors has 1 entries for 2 ids/],
    [{ ...two, vectors: [[1, 2, 3], [4]] }, /item b has 1 numbers/],
    [{ ...two, attributes: { x: [1, undefined] as number[] } }, /x of item b is not a number/],
  ] as const) {
    await assert.rejects(upload(client, "unmade", batch), refusal(Code.InvalidArgument, words));
  }
});

async function all<T>(listing: AsyncIterable<T>): Promise<T[]> {
  const found = [];
  for await (const one of listing) found.push(one);
  return found;
}

async function labelled(name: string, count: number): Promise<string> {
  const campaign = await begin(name);
  const given = answers(ids.slice(0, count).map((id) => [id, truth(id)]));
  await client.submitLabels({ campaign, annotator: "ann", answers: given });
  return campaign;
}

test("a review leases a disputed item until a final answer settles it", async () => {
  const campaign = await labelled("disputed", 4);
  await client.submitLabels({ campaign, annotator: "bob", answers: answers([["森", "odd"]]) });
  await client.selectDisplay({ campaign, size: 1, annotator: "bob" });
  const review = { campaign, size: 5, annotator: "lead", review: true };
  const { display } = await client.selectDisplay(review);
  const votes = display?.items.map((item) => [item.id, item.answers?.votes.length]);
  assert.deepEqual(votes, [["森", 2]]);
  const holders = async () =>
    (await all(displays(client, campaign, { open: true, pageSize: 1 }))).map((d) => d.annotator);
  assert.deepEqual(await holders(), ["bob", "lead"]);
  const decided = answers([["森", "even"]]);
  await client.submitLabels({ campaign, annotator: "lead", answers: decided, final: true });
  assert.deepEqual(await labels(client, campaign, { final: true }), new Map([["森", "even"]]));
  assert.deepEqual(await holders(), ["bob"]);
});

test("a class is renamed, and one that is split leaves its labels in the history", async () => {
  const campaign = await labelled("changed", 4);
  await client.mapClasses({ campaign, names: { odd: "uneven" } });
  const split = await client.splitClass({ campaign, className: "even", into: ["a", "b"] });
  assert.equal(split.requeued, 2);
  assert.deepEqual([...(await labels(client, campaign)).values()], ["uneven", "uneven"]);
  const past = await all(labelledItems(client, campaign, { history: true, pageSize: 1 }));
  assert.deepEqual(past.map((item) => item.id), ["007", "森"]);
});

test("pools are compared, and a clone names the items that its pool lacks", async () => {
  const [campaign, pool] = [await labelled("moved", 40), "noise"];
  await client.createPool({ pool, dim: 2 });
  const noise = ids.map((_, row) => [Math.sin(row ** 3), Math.cos(row ** 3)]);
  await upload(client, pool, { ids, vectors: noise });
  const { scores } = await client.compareEmbeddings({ campaign, pools: [pool] });
  assert.deepEqual(scores.map((score) => score.pool), [campaign, pool]);
  assert.equal((await client.eraseItems({ pool, ids: ["森"] })).erased, 1);
  const clone = await client.cloneCampaign({ source: campaign, campaign: "moved-2", pool });
  assert.deepEqual(clone.missingIds, ["森"]);
  assert.equal((await labels(client, "moved-2")).size, 39);
});

test("a test set is listed, and the model comes as one file", async () => {
  const campaign = await labelled("finished", 30);
  await client.setAsideItems({ campaign, ids: ids.slice(0, 3) });
  assert.deepEqual(await all(testItems(client, campaign, { pageSize: 2 })), ids.slice(0, 3));
  const { onnx } = await client.exportModel({ campaign });
  assert.match(Buffer.from(onnx).toString("latin1"), /probabilities/);
});

test("a call whose reply is lost is repeated and takes effect once", async () => {
  const campaign = await begin("lossy");
  let losses = 2;
  const lossy = connect(url, {
    fetch: async (...request) => {
      const reply = await fetch(...request);
      if (losses-- > 0) throw new TypeError("fetch failed");
      return reply;
    },
  });
  const request = { campaign, size: 5 };
  assert.equal((await lossy.selectDisplay(request)).display?.number, 1);
  assert.equal((await client.getCampaign({ campaign })).campaign?.leased, 5);
  assert.equal((await lossy.selectDisplay(request)).display?.number, 2);
});

test("a refusal has the server's code and message", async () => {
  await assert.rejects(client.getPool({ pool: "森" }), refusal(Code.NotFound, /森/));
  const stranger = connect(url, { token: "wrong" });
  await assert.rejects(stranger.listPools({}), refusal(Code.Unauthenticated, /token/));
  assert.throws(() => connect("localhost:8051"), refusal(Code.InvalidArgument, /http:\/\//));
});

test("a server that stays away is unavailable, unless the deadline comes first", async () => {
  const away = () => Promise.reject(new TypeError("fetch failed"));
  const impatient = connect(url, { fetch: away, retryMs: 100 });
  await assert.rejects(impatient.listPools({}), refusal(Code.Unavailable, /is unavailable/));
  const hurried = connect(url, { fetch: away, timeoutMs: 100 });
  await assert.rejects(hurried.listPools({}), refusal(Code.DeadlineExceeded, /timed out/));
});
