// What each route takes and gives, read from the generated schema.
import type { paths } from "./schema.js";

export type Method = "get" | "post" | "put" | "patch" | "delete";

/** The routes that answer with JSON. */
type PathOf<M extends Method> = { [P in keyof paths]: [Output<paths[P][M]>] extends [never] ? never : P }[keyof paths];

type Content<Body> = Body extends { content: { "application/json": infer Value } } ? Value : FormData;

type Params<Operation> = Operation extends { parameters: infer Given }
  ? object extends Given
    ? { params?: Given }
    : { params: Given }
  : never;

type Body<Operation> = Operation extends { requestBody: infer Given }
  ? { body: Content<Given> }
  : Operation extends { requestBody?: infer Given }
    ? { body?: Content<NonNullable<Given>> }
    : never;

type Input<Operation> = Params<Operation> & Body<Operation> & { signal?: AbortSignal };

type Success<Response> = Response extends { content: { "application/json": infer Value } } ? Value : never;

type Output<Operation> = Operation extends { responses: infer All } ? Success<All[keyof All & (200 | 201 | 202)]> : never;

/** Calls a route of one method, and gives the body of its reply. */
export type Call<M extends Method> = <P extends PathOf<M>>(
  path: P,
  ...input: object extends Input<paths[P][M]> ? [Input<paths[P][M]>?] : [Input<paths[P][M]>]
) => Promise<Output<paths[P][M]>>;
