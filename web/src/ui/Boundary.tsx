import { Component, type ReactNode, Suspense } from "react";
import { Problem } from "./Modal";

/** Holds a part that loads late, and keeps its failure from blanking the page. */
export class Boundary extends Component<{ children: ReactNode; fallback?: ReactNode }, { failed: boolean }> {
  override state = { failed: false };

  static getDerivedStateFromError = () => ({ failed: true });

  override render() {
    const { fallback, children } = this.props;
    if (this.state.failed) return fallback ?? <Problem text="This part could not be shown. Reload the page to try again." />;
    return <Suspense fallback={fallback}>{children}</Suspense>;
  }
}
