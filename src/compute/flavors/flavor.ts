/** Plain JSON. A server keeps a copy, so a flavor may change or go while its servers live. */
export interface Flavor {
  readonly id: string;
  readonly name: string;
  readonly description: string | null;
  readonly vcpus: number;
  readonly memoryMb: number;
  readonly rootDiskGb: number;
  readonly ephemeralDiskGb: number;
  readonly swapMb: number;
  readonly rxtxFactor: number;
  readonly isPublic: boolean;
  readonly extraSpecs: Record<string, string>;
}

export interface FlavorFilter {
  /** `usable` means public, or opened to the caller's project. */
  readonly visibility: 'usable' | 'private' | 'all';
  readonly minMemoryMb: number;
  readonly minRootDiskGb: number;
}
