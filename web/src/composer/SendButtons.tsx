import type { Dispatch } from "agentapi-client";
import { ArrowUp, ChevronDown, CornerDownRight, ListPlus, Square, Zap } from "lucide-react";
import { inTurn, useConversation, useLive, useStatus } from "../state/live";
import { attempt } from "../state/toasts";
import { Button, IconButton } from "../ui/Button";
import { Menu, MenuItem } from "../ui/Menu";

export function SendButtons({ ready, submit }: { ready: boolean; submit: (dispatch: Dispatch) => void }) {
  const { api } = useLive();
  const busy = useConversation(inTurn);
  const { steer, interrupt } = useStatus()?.capabilities ?? {};
  return (
    <div className="send">
      {busy && interrupt && (
        <IconButton icon={Square} label="Stop" className="stop" onClick={() => attempt(api.POST("/interrupt"))} />
      )}
      <Button tone="primary" disabled={!ready} onClick={() => submit("queue")}>
        {busy ? <ListPlus /> : <ArrowUp />} {busy ? "Queue" : "Send"}
      </Button>
      {busy && (steer || interrupt) && (
        <Menu button={<IconButton icon={ChevronDown} label="Other ways to send" disabled={!ready} />}>
          {steer && (
            <MenuItem icon={CornerDownRight} hint="Ctrl ↵" run={() => submit("steer")}>
              Steer
            </MenuItem>
          )}
          {interrupt && (
            <MenuItem icon={Zap} hint="Ctrl ⇧ ↵" run={() => submit("interrupt")}>
              Interrupt and send
            </MenuItem>
          )}
        </Menu>
      )}
    </div>
  );
}
