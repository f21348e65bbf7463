/** When the control that has the focus goes, with its row or its dialog, the focus goes to what held it. */
export function keepFocusIn(main: HTMLElement): () => void {
  const changes = new MutationObserver(() => {
    if (document.activeElement !== document.body) return;
    (main.querySelector<HTMLElement>('dialog[open]') ?? main).focus({ preventScroll: true });
  });
  changes.observe(main, { childList: true, subtree: true });
  return () => changes.disconnect();
}
