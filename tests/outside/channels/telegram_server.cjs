// Runs telegram-test-api on a free loopback port, and prints that port.
const TelegramServer = require("telegram-test-api");

const telegram = new TelegramServer({ host: "127.0.0.1", storeTimeout: 600 });
// Its constructor takes a port of 0 for none.
telegram.config.port = 0;
telegram.start().then(() => console.log(telegram.server.address().port));
