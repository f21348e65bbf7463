/** The variables that log a user in to the project of the same name. `blazar` reads no clouds.yaml. */
export function openrc(origin, name, password) {
  return {
    // `openstack` assumes this, and `blazar` does not.
    OS_AUTH_TYPE: 'password',
    OS_AUTH_URL: `${origin}/identity/v3`,
    OS_IDENTITY_API_VERSION: '3',
    OS_USERNAME: name,
    OS_PASSWORD: password,
    OS_USER_DOMAIN_ID: 'default',
    OS_PROJECT_NAME: name,
    OS_PROJECT_DOMAIN_ID: 'default',
  };
}
