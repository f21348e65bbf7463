export * from './fixtures.ts';
export type { FailedDeploy, ReservationUse } from './hooks.ts';
export * from './launch.ts';
export * from './shape.ts';
export * from './tenants.ts';
export { isReservationFlavor, isSlotClass, reservationOfClass, slotClassOf } from './tenure.ts';
