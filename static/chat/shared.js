// How a shared conversation reports trouble. In the chat, chat.js has these two.
"use strict";

const showAlert = (text) => (document.getElementById("alert").textContent = text);

// When a passage cannot be fetched, the browser's own page says why.
const showOffline = () => location.assign(document.activeElement.href ?? location.href);
