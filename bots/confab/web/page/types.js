// What the routes under /confab/ send. docs/formats/web-routes.md explains the fields.

/** @typedef {{name: string, argument: string, help: string}} Command */
/**
 * @typedef {object} Bot
 * @property {string} name
 * @property {boolean} admin
 * @property {boolean} operator
 * @property {Command[]} commands
 * @property {boolean} memory
 * @property {boolean} transcription
 * @property {string[]} [models]
 * @property {?string} [default_model]
 */
/** @typedef {{user: string, bots: Bot[]}} Account */
/** @typedef {{after: number, conversations: string[]}} Parting */
/** @typedef {{bot: string, id: string, partings: Parting[]}} Branches */

/**
 * @typedef {object} Heading
 * @property {string} id
 * @property {string} title
 * @property {number} turns
 * @property {?string} updated
 * @property {string} status
 * @property {boolean} fork
 * @property {boolean} pinned
 * @property {string} [model]
 * @property {Parting[]} [branches]
 */

/**
 * @typedef {object} Hit
 * @property {string} conversation
 * @property {string} title
 * @property {number} turn
 * @property {string} time
 * @property {string} excerpt
 * @property {string} [file]
 * @property {string} [place]
 */

/**
 * @typedef {object} Markup
 * @property {string} tag
 * @property {(Markup | string)[]} children
 * @property {string} [href]
 * @property {string} [language]
 * @property {string} [align]
 * @property {number} [start]
 * @property {boolean} [checked]
 * @property {boolean} [display]
 */

/** @typedef {{type: "text", text: string, markdown?: Markup[], transcribed?: boolean}} TextPart */
/** @typedef {{type: "reasoning", text: string}} ReasoningPart */
/** @typedef {{type: "image", part: number, url?: string}} ImagePart */
/**
 * @typedef {object} FilePart
 * @property {"file"} type
 * @property {number} part
 * @property {string} name
 * @property {string} media_type
 * @property {number} size
 * @property {number} [pages]
 * @property {string} [fault]
 * @property {boolean} [for_user]
 */
/** @typedef {{type: "tool_call", id: string, name: string, arguments: string}} CallPart */
/** @typedef {{type: "tool_result", id: string, text: string, is_error: boolean, denied?: boolean}} ResultPart */
/** @typedef {TextPart | ReasoningPart | ImagePart | FilePart | CallPart | ResultPart} Part */
/** @typedef {{seq: number, role: string, operator?: string, content: Part[]}} Message */
/** @typedef {{key: string, id: string, tool: string, arguments: string, approve: ?string}} Awaited */
/** @typedef {{code: string, message: string}} Failure */
/** @typedef {{input_tokens: number, cached_input_tokens: number, output_tokens: number}} Usage */

/**
 * @typedef {object} Turn
 * @property {number} turn
 * @property {string} time
 * @property {string} status
 * @property {boolean} rolled_back
 * @property {Message[]} messages
 * @property {Awaited[]} awaiting
 * @property {string} [stop]
 * @property {string} [model]
 * @property {Usage} [usage]
 * @property {?number} [cost]
 * @property {Failure} [error]
 * @property {string[]} [unseen]
 * @property {number} [sources]
 * @property {"waiting" | "taken" | "ended"} [handoff]
 */

/** @typedef {{state: "waiting" | "taken", since: string, operator: ?string, reason: string}} Pause */
/** @typedef {{turns: Turn[], before: ?number}} TurnPage */
/** @typedef {{turns: Turn[], after: ?number}} LaterTurns */
/** @typedef {{text: string, reasoning: string, keep: number, markdown: Markup[]}} DraftChange */
/** @typedef {{name: string, media_type: string, data: string}} Upload */
/** @typedef {Upload | {text: string}} Attachment */
/** @typedef {{id: string, text: string, files: Upload[]}} Outgoing */
/** @typedef {{name?: string, media_type: string, data: string} | {text: string}} Offered */
/** @typedef {{text: string, switch_to?: string, attach?: Offered[]}} CommandReply */

/**
 * @typedef {object} Fill
 * @property {number} size
 * @property {number} system
 * @property {number} tools
 * @property {number} summary
 * @property {number} history
 * @property {number} current
 * @property {number} oldest_turn
 * @property {number} [summarized_through]
 */

/**
 * @typedef {object} Explanation
 * @property {number} turn
 * @property {string} model
 * @property {string} why
 * @property {{by: string, what: string}[]} changes
 * @property {(Usage & {model: string, by?: string, cost: ?number})[]} calls
 * @property {{name: string, id: string, form: string, tokens: number}[]} [files]
 * @property {{file: string, place: string, passage: number}[]} [passages]
 * @property {Fill} [window]
 * @property {?string} [prefix_break]
 */

export {};
