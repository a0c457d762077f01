// Sends Node's connections to paid hosts through spendgate's gateway, and leaves all others alone.
// Before version 22.21, Node obeys no proxy variable.
"use strict";

const PAID_HOSTS = new Set([/* hosts */]);
const proxyUrl = process.env.HTTPS_PROXY; // now, since a program may change it

function tunnel(host, port) {
  const proxy = new URL(proxyUrl);
  const login = Buffer.from(`${proxy.username}:${proxy.password}`).toString("base64");
  const socket = require("net").connect({ host: proxy.hostname, port: proxy.port, noDelay: true });
  socket.write(
    `CONNECT ${host}:${port} HTTP/1.1\r\nHost: ${host}:${port}\r\n` +
      `Proxy-Authorization: Basic ${login}\r\n\r\n`,
  );

  let open;
  const opened = new Promise((resolve) => (open = resolve));
  const stream = new (require("stream").Duplex)({
    read: () => socket.resume(),
    write: (data, _, done) => void opened.then(() => socket.write(data, done)),
    final: (done) => socket.end(done),
    destroy(error, done) {
      socket.destroy();
      done(error);
    },
  });
  socket.on("error", (error) => stream.destroy(error));
  socket.on("end", () => stream.push(null));
  // The gateway writes its answer in one piece, and nothing more until it is spoken to.
  socket.once("data", (answer) => {
    const status = answer.toString("latin1").split("\r\n")[0];
    if (!status.startsWith("HTTP/1.1 200")) return stream.destroy(new Error(status));
    socket.on("data", (data) => stream.push(data) || socket.pause());
    open();
  });
  return { socket, stream };
}

const tls = require("tls");
const connect = tls.connect;

// Its forms are (options, callback) and (port, host, options, callback), which http2 uses.
function optionsOf(given) {
  const [port, host] = given;
  if (typeof port === "object") return port ?? {};
  const more = given.find((value) => typeof value === "object");
  return { port, ...(typeof host === "string" && { host }), ...more };
}

tls.connect = function (...given) {
  const options = optionsOf(given);
  const rest = given.filter((value) => typeof value === "function");
  const host = String(options.host ?? options.hostname).toLowerCase().replace(/\.$/, "");
  if (!proxyUrl || !PAID_HOSTS.has(host) || options.socket) return connect.apply(this, given);

  const { socket, stream } = tunnel(host, options.port || 443);
  const secure = connect.call(this, { ...options, socket: stream, servername: host }, ...rest);
  // An idle connection must not keep the program from ending.
  secure.ref = () => (socket.ref(), secure);
  secure.unref = () => (socket.unref(), secure);
  return secure;
};
require("module").syncBuiltinESMExports();
