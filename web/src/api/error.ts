export interface ErrorDetail {
  message: string;
  field?: string | null;
  hint?: string | null;
  file?: string | null;
  /** From 1, as is the column. */
  line?: number | null;
  column?: number | null;
}

interface Problem {
  code: string;
  message: string;
  errors?: Record<string, string[]>;
  details?: ErrorDetail[];
  revision?: number;
  run_id?: number;
}

/** A request that failed. If the server was not reached, its status is 0 and its code is `network`. */
export class ApiError extends Error {
  readonly status: number;
  readonly code: string;
  /** The messages by field, such as `steps.mart.after`. */
  readonly errors: Record<string, string[]>;
  readonly details: ErrorDetail[];
  /** With a revision conflict, the present one. */
  readonly revision?: number;
  /** Of the run that failed. */
  readonly runId?: number;

  constructor(status: number, problem: Problem) {
    super(problem.message);
    this.status = status;
    this.code = problem.code;
    this.errors = problem.errors ?? {};
    this.details = problem.details ?? [];
    this.revision = problem.revision;
    this.runId = problem.run_id;
  }

  /** A proxy may answer in the server's place, and not in JSON. */
  static async of(response: Response): Promise<ApiError> {
    const body = (await response.json().catch(() => null)) as Partial<Problem> | null;
    return new ApiError(response.status, { code: "internal", message: `HTTP ${response.status}`, ...body });
  }
}

/** The messages about a field, and about what lies under it. */
export function fieldErrors(error: unknown, field: string): string[] {
  const all = error instanceof ApiError ? Object.entries(error.errors) : [];
  return all.flatMap(([name, messages]) => (name === field || name.startsWith(`${field}.`) ? messages : []));
}

const NO_DETAILS: ErrorDetail[] = [];

export function errorDetails(error: unknown): ErrorDetail[] {
  return error instanceof ApiError ? error.details : NO_DETAILS;
}

export function isRevisionConflict(error: unknown): error is ApiError {
  return error instanceof ApiError && error.code.endsWith("revision_conflict");
}

export function isAbort(error: unknown): boolean {
  return error instanceof DOMException && error.name === "AbortError";
}
