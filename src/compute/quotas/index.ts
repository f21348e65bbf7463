export {
  chargeQuota,
  checkKeyPairQuota,
  checkMetadataQuota,
  refundQuota,
  serversThatFit,
  takeBackRefund,
} from './enforcement.ts';
export { checkProject, type ProjectExists } from './projects.ts';
export type { ServerUsage } from './resources.ts';
export { quotaRoutes } from './routes.ts';
export { readLimits } from './store.ts';
export { QUOTA_TABLES } from './tables.ts';
