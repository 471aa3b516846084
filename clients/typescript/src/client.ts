import {
  Code,
  ConnectError,
  type Client as ConnectClient,
  type Interceptor,
  createClient,
} from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";
import { SelectionService } from "./gen/pickwise/v1/service_pb.js";

/** Every method of the API but StreamItems, which needs gRPC. `upload` does its job. */
export type Client = Omit<ConnectClient<typeof SelectionService>, "streamItems">;

export interface Options {
  /** PICKWISE_TOKEN if left out. */
  token?: string;
  /** Bounds each call with its repeats. Five minutes if left out. */
  timeoutMs?: number;
  /** How long a call is repeated while the server is unavailable. 15 seconds if left out. */
  retryMs?: number;
  /** In place of the global one, for instance to show a client certificate. */
  fetch?: typeof fetch;
}

/** `url` is that of the server's HTTP port. Every refusal is a PickwiseError. */
export function connect(url = "http://127.0.0.1:8051", options: Options = {}): Client {
  if (!/^https?:\/\//i.test(url)) {
    throw new ConnectError(
      `the URL ${url} must start with http:// or https://`,
      Code.InvalidArgument,
    );
  }
  const { token = globalThis.process?.env.PICKWISE_TOKEN, retryMs = 15_000 } = options;
  const transport = createConnectTransport({
    baseUrl: url,
    useBinaryFormat: true,
    defaultTimeoutMs: options.timeoutMs ?? 300_000,
    fetch: options.fetch,
    interceptors: [identified(token), repeated(url, retryMs)],
  });
  return createClient(SelectionService, transport);
}

/** With a request id, no call takes effect twice, however often it is sent. */
function identified(token: string | undefined): Interceptor {
  return (next) => (request) => {
    if (token) request.header.set("authorization", `Bearer ${token.trim()}`);
    if (request.stream || !("requestId" in request.message) || request.message.requestId) {
      return next(request);
    }
    const message = { ...request.message, requestId: crypto.randomUUID() };
    return next({ ...request, message });
  };
}

function repeated(url: string, retryMs: number): Interceptor {
  return (next) => async (request) => {
    let giveUpAt: number | undefined;
    for (let pause = 50; ; pause = Math.min(2 * pause, 1000)) {
      try {
        return await next(request);
      } catch (cause) {
        request.signal.throwIfAborted();
        const error = isNetworkError(cause) ? unreachable(url, cause) : ConnectError.from(cause);
        giveUpAt ??= Date.now() + retryMs;
        if (error.code !== Code.Unavailable || Date.now() + pause > giveUpAt) throw error;
      }
      await new Promise((wake) => setTimeout(wake, (pause * (1 + Math.random())) / 2));
    }
  };
}

/** What fetch throws when it gets no reply, or only part of one. */
function isNetworkError(error: unknown): error is TypeError {
  return error instanceof TypeError;
}

function unreachable(url: string, error: TypeError): ConnectError {
  const message = `the server at ${url} is unavailable: ${error.cause ?? error.message}`;
  return new ConnectError(message, Code.Unavailable, undefined, undefined, error);
}
