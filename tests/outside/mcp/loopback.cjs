// Preloaded into servers that would listen on every interface, and have no option against that. It also tells the port.
const net = require("node:net");

const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (place, ...rest) {
  this.once("listening", () => console.error(`bound to port ${this.address().port}`));
  const port = Number(typeof place === "object" ? place.port : place) || 0;
  // With a host, Node would bind later, and some of those servers ask for their port at once.
  const handle = net._createServerHandle("127.0.0.1", port, 4);
  return listen.call(this, handle, ...rest.filter((argument) => typeof argument === "function"));
};
