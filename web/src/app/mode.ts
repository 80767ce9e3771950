/** /chat/embed shows one session, for another page to frame. */
export const embedded = location.pathname.endsWith("/embed");
