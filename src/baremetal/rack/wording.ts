function inWords(key: string): string {
  return key.replace('verify_ca', 'CA').replaceAll('_', ' ');
}

/** The refusals that an import shares with the API name fields that a file does not have. */
export function inWordsOfFile(message: string): string {
  return message
    .replace(/^(?:ipmi|redfish)_(\w+) in driver_info/, (_, key: string) => `The BMC's ${inWords(key)}`)
    .replace(/^Invalid input for field\/attribute (\w+)\./, (_, field: string) => `Bad ${inWords(field)}:`);
}
