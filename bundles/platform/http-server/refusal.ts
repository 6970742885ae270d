/** A request that cannot be taken, with the status that says so. */
export class HttpRefusal extends Error {
  override readonly name = "HttpRefusal";
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function isRefusal(error: unknown): error is HttpRefusal {
  return (error as Error | undefined)?.name === "HttpRefusal";
}
