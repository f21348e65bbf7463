export const DEVICE_TABLES = '';
