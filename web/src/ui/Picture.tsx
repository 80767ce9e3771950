import { showDialog } from "./ask";
import { Modal } from "./Modal";

/** A thumbnail that opens at full size. */
export function Picture({ src, name }: { src: string; name: string }) {
  const enlarge = () =>
    showDialog((close) => (
      <Modal title={name} shape="large" onClose={close}>
        <img className="whole" src={src} alt={name} />
      </Modal>
    ));
  return (
    <button type="button" className="thumbnail" onClick={enlarge}>
      <img src={src} alt={name} />
    </button>
  );
}
