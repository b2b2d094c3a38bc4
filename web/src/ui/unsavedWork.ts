let exists = false;

/** Whether the screen holds edits that are stored nowhere. `LeaveGuard` keeps it up to date. */
export const unsavedWork = {
  exists: (): boolean => exists,
  set(value: boolean): void {
    exists = value;
  },
};
