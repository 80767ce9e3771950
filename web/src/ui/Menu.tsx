import * as Dropdown from "@radix-ui/react-dropdown-menu";
import { Check, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

interface Props extends Pick<Dropdown.DropdownMenuProps, "open" | "onOpenChange"> {
  button: ReactNode;
  align?: "start" | "end";
  children: ReactNode;
}

export function Menu({ button, align = "end", children, ...state }: Props) {
  return (
    <Dropdown.Root modal={false} {...state}>
      <Dropdown.Trigger asChild>{button}</Dropdown.Trigger>
      <Dropdown.Portal>
        <Dropdown.Content className="menu" align={align} sideOffset={4} collisionPadding={8}>
          {children}
        </Dropdown.Content>
      </Dropdown.Portal>
    </Dropdown.Root>
  );
}

export function MenuItem(props: { icon: LucideIcon; children: ReactNode; hint?: string; danger?: boolean; run: () => void }) {
  return (
    <Dropdown.Item className={props.danger ? "entry bad" : "entry"} onSelect={props.run}>
      <props.icon />
      <span className="grow">{props.children}</span>
      {props.hint && <kbd>{props.hint}</kbd>}
    </Dropdown.Item>
  );
}

export interface Choice {
  id: string;
  name: string;
  description?: string;
}

export function MenuChoices(props: { label: string; choices: Choice[]; value?: string; onChoose: (id: string) => void }) {
  return (
    <Dropdown.RadioGroup aria-label={props.label} value={props.value} onValueChange={props.onChoose}>
      <Dropdown.Label className="caption">{props.label}</Dropdown.Label>
      {props.choices.map(({ id, name, description }) => (
        <Dropdown.RadioItem key={id} className="entry" value={id}>
          <Check style={{ visibility: id === props.value ? "visible" : "hidden" }} />
          <span>
            {name}
            {description && <small>{description}</small>}
          </span>
        </Dropdown.RadioItem>
      ))}
    </Dropdown.RadioGroup>
  );
}

export const MenuLine = () => <Dropdown.Separator className="line" />;
