import "./Field.css";

import { createContext, type ReactNode, useContext, useId } from "react";

import { classes } from "./classes";

interface ControlAttributes {
  id?: string;
  "aria-describedby"?: string;
  "aria-invalid"?: true;
}

const FieldContext = createContext<ControlAttributes>({});

/** What ties a control to the label, hint and errors of the field around it. */
export function useFieldControl(): ControlAttributes {
  return useContext(FieldContext);
}

interface FieldProps {
  label: string;
  hint?: ReactNode;
  errors?: readonly string[];
  className?: string;
  /** One control. */
  children: ReactNode;
}

export function Field({ label, hint, errors = [], className, children }: FieldProps): ReactNode {
  const id = useId();
  const isInvalid = errors.length > 0;
  const notesId = hint || isInvalid ? `${id}-notes` : undefined;
  return (
    <div className={classes("field", className)}>
      <label htmlFor={id}>{label}</label>
      <FieldContext value={{ id, "aria-describedby": notesId, "aria-invalid": isInvalid || undefined }}>
        {children}
      </FieldContext>
      {notesId && (
        <div id={notesId} className="field-notes">
          {errors.map((error, position) => (
            <p key={position} className="field-error" role="alert">
              {error}
            </p>
          ))}
          {hint && <p>{hint}</p>}
        </div>
      )}
    </div>
  );
}
