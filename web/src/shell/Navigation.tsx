import "./Navigation.css";

import { LogOut } from "lucide-react";
import { type ReactNode, useState } from "react";
import { NavLink } from "react-router";

import { signOut, useIdentity } from "../api";
import { useTexts } from "../i18n";
import { IconButton, LeaveDialog, unsavedWork } from "../ui";
import { Preferences } from "./Preferences";
import { GROUPS, sectionsOf } from "./sections";
import { texts } from "./texts";

export function Navigation({ onNavigate }: { onNavigate?: () => void }): ReactNode {
  const t = useTexts(texts);
  const identity = useIdentity();
  const sections = sectionsOf(identity);
  return (
    <div className="navigation">
      <nav aria-label={t.sections}>
        {GROUPS.filter((group) => sections.some((section) => section.group === group)).map((group) => (
          <div key={group}>
            <p className="navigation-group">{t[group]}</p>
            {sections
              .filter((section) => section.group === group)
              .map(({ name, icon: Icon }) => (
                <NavLink key={name} className="navigation-link" to={`/${name}`} onClick={onNavigate}>
                  <Icon size={17} />
                  {t[name]}
                </NavLink>
              ))}
          </div>
        ))}
      </nav>
      <Preferences />
      <div className="navigation-user">
        <span className="navigation-avatar" aria-hidden>
          {[...identity.name][0]}
        </span>
        <div className="grow">
          <p className="truncate" title={identity.name}>
            {identity.name}
          </p>
          <p className="muted small">{t[identity.role]}</p>
        </div>
        <SignOut />
      </div>
    </div>
  );
}

function SignOut(): ReactNode {
  const t = useTexts(texts);
  const [isAsking, setAsking] = useState(false);
  function leave(): void {
    unsavedWork.set(false);
    signOut();
  }
  return (
    <>
      <IconButton icon={LogOut} label={t.signOut} onClick={() => (unsavedWork.exists() ? setAsking(true) : leave())} />
      {isAsking && <LeaveDialog onLeave={leave} onClose={() => setAsking(false)} />}
    </>
  );
}
