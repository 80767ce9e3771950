import * as Radix from "@radix-ui/react-tabs";
import type { ReactNode } from "react";

interface Props<Tab> {
  label: string;
  tabs: { id: Tab; name: string }[];
  value: Tab;
  onChange: (tab: Tab) => void;
  /** The chosen tab's content. */
  children: ReactNode;
}

export function Tabs<Tab extends string>({ label, tabs, value, onChange, children }: Props<Tab>) {
  return (
    <Radix.Root className="tabs" value={value} onValueChange={(tab) => onChange(tab as Tab)}>
      <Radix.List aria-label={label}>
        {tabs.map(({ id, name }) => (
          <Radix.Trigger key={id} value={id} data-first={id === value || undefined}>
            {name}
          </Radix.Trigger>
        ))}
      </Radix.List>
      <Radix.Content key={value} value={value}>
        {children}
      </Radix.Content>
    </Radix.Root>
  );
}
