// A WebSocket that is opened again whenever it closes, and the console's own on top of it.

const RETRY_MS = 700;
const SILENT_MS = 2500; // the server speaks twice a second

export class Socket {
  #path; #handlers; #socket = null; #retry;

  constructor(path, handlers) {
    this.#path = path;
    this.#handlers = handlers;
  }

  open() {
    if (this.#socket) return;
    clearTimeout(this.#retry);
    const socket = new WebSocket(location.origin.replace(/^http/, "ws") + this.#path);
    socket.binaryType = "arraybuffer";
    socket.onmessage = (event) => this.#handlers.message(event.data);
    socket.onclose = () => this.restart();
    this.#socket = socket;
  }

  /** Never queues: what cannot be sent now must not arrive later. */
  send(text) {
    const open = this.#socket?.readyState === WebSocket.OPEN;
    if (open) this.#socket.send(text);
    return open;
  }

  close() {
    clearTimeout(this.#retry);
    if (!this.#socket) return;
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#socket = null;
  }

  restart() {
    this.close();
    this.#retry = setTimeout(() => this.open(), RETRY_MS);
    this.#handlers.lost?.();
  }
}

/** Gives a function that sends a message, and says whether it could. */
export function connect({ news, lost }) {
  let watchdog;
  // A pulled cable closes nothing, so silence has to count.
  const watch = () => {
    clearTimeout(watchdog);
    watchdog = setTimeout(() => socket.restart(), SILENT_MS);
  };
  const send = (message) => socket.send(JSON.stringify(message));
  const socket = new Socket("/control", {
    message(text) {
      watch();
      const message = JSON.parse(text);
      if (message.beat) send({ kind: "echo", at: performance.now() });
      news(message);
    },
    lost() {
      watch();
      lost();
    },
  });
  socket.open();
  watch();
  return send;
}
