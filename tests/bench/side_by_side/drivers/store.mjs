// One row per message, for the drivers that bring no store of their own.
import Database from "better-sqlite3";
import { DB_PATH, WINDOW } from "./common.mjs";

const db = new Database(DB_PATH);
db.pragma("journal_mode = WAL");
db.pragma("synchronous = NORMAL");
db.exec(`
  CREATE TABLE IF NOT EXISTS messages (
    id INTEGER PRIMARY KEY, conversation TEXT NOT NULL, role TEXT NOT NULL, content TEXT NOT NULL);
  CREATE INDEX IF NOT EXISTS by_conversation ON messages (conversation, id)`);
const insert = db.prepare("INSERT INTO messages (conversation, role, content) VALUES (?, ?, ?)");
const select = db.prepare(
  `SELECT role, content FROM messages WHERE conversation = ? ORDER BY id DESC LIMIT ${WINDOW}`,
);

export const syncEachCommit = () => db.pragma("synchronous = FULL");
export const append = (conversation, role, content) => insert.run(conversation, role, content);
export const recent = (conversation) => select.all(conversation).reverse();
export const close = () => db.close();
