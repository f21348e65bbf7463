export const SERVER_GROUP_TABLES = '';
