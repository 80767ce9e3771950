import { useState } from "react";
import { signIn } from "../state/auth";
import { Button } from "../ui/Button";
import { FormModal } from "../ui/Modal";

export function SignIn() {
  const [asking, setAsking] = useState(true);
  return (
    <>
      <div className="strip banner" role="status">
        <span className="grow">This server needs its token.</span>
        <Button onClick={() => setAsking(true)}>Sign in</Button>
      </div>
      {asking && (
        <FormModal title="Sign in" action="Sign in" run={(field) => signIn(field("token"))} onClose={() => setAsking(false)}>
          <label>
            The API token of {location.host}
            <input name="token" type="password" required autoComplete="current-password" />
          </label>
        </FormModal>
      )}
    </>
  );
}
