import "./Dialog.css";

import { X } from "lucide-react";
import { type ReactNode, useId, useLayoutEffect, useRef } from "react";

import { useTexts } from "../i18n";
import { IconButton } from "./Button";
import { classes } from "./classes";
import { texts } from "./texts";

interface ModalProps {
  title: string;
  onClose: () => void;
  /** Answers Enter in a field, and a button of the type `submit`. */
  onSubmit?: () => void;
  /** Stays in view while the body scrolls. */
  footer?: ReactNode;
  children: ReactNode;
}

/** It is open for as long as it is rendered. The focus starts at `data-autofocus`, or else at the first field. */
export function Dialog({ wide, ...rest }: ModalProps & { wide?: boolean }): ReactNode {
  return <Modal className={classes("dialog", wide && "dialog-wide")} {...rest} />;
}

/** A dialog at the right edge, which a click beside it closes. */
export function Drawer(props: ModalProps): ReactNode {
  return <Modal className="drawer" closesOutside {...props} />;
}

function Modal({
  title,
  onClose,
  onSubmit,
  footer,
  children,
  className,
  closesOutside,
}: ModalProps & { className: string; closesOutside?: boolean }): ReactNode {
  const t = useTexts(texts);
  const titleId = useId();
  const ref = useRef<HTMLDialogElement>(null);

  // A layout effect, since only a dialog that is still in the document gives the focus back when it closes.
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    const find = (selector: string): HTMLElement | null | undefined => dialog?.querySelector<HTMLElement>(selector);
    (find("[data-autofocus]") ?? find(".input:enabled"))?.focus();
    return () => dialog?.close();
  }, []);

  const Frame = onSubmit ? "form" : "div";
  return (
    <dialog
      ref={ref}
      className={`modal ${className}`}
      aria-labelledby={titleId}
      onCancel={(event) => {
        if (event.target !== event.currentTarget) return;
        event.preventDefault();
        onClose();
      }}
      onClose={(event) => {
        // A browser lets a page refuse Escape only once.
        if (event.target === event.currentTarget && !event.currentTarget.open) onClose();
      }}
      onMouseDown={(event) => {
        if (closesOutside && event.target === event.currentTarget) onClose();
      }}
    >
      <Frame
        className="modal-frame"
        onSubmit={
          onSubmit &&
          ((event) => {
            event.preventDefault();
            event.stopPropagation();
            onSubmit();
          })
        }
      >
        <header className="modal-header">
          <h2 id={titleId} className="grow">
            {title}
          </h2>
          <IconButton icon={X} label={t.close} size="small" onClick={onClose} />
        </header>
        <div className="modal-body stack">{children}</div>
        {footer && <footer className="modal-footer row">{footer}</footer>}
      </Frame>
    </dialog>
  );
}
