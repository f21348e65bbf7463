import { hostname } from 'node:os';

/** This process is the one conductor. It serves every conductor group. */
export const CONDUCTOR = hostname();
