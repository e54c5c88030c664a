/** Names such as human_interruption, for reading. */
export const spaced = (name) => name.replaceAll("_", " ");

export const percent = (share) => `${Math.round(share * 100)}%`;
