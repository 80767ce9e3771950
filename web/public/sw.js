// Phones show a notification only through a service worker. This one caches nothing.
self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(
    (async () => {
      const { url } = event.notification.data;
      const tabs = await clients.matchAll({ type: "window", includeUncontrolled: true });
      await (tabs.find((tab) => tab.url === url)?.focus() ?? clients.openWindow(url));
    })(),
  );
});
