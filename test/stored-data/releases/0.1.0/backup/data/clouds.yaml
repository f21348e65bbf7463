clouds:
  berth:
    auth:
      auth_url: "http://127.0.0.1:44669/identity/v3"
      username: "admin"
      password: "fixture-password"
      project_name: "admin"
      user_domain_name: "Default"
      project_domain_name: "Default"
    region_name: "RegionOne"
    identity_api_version: "3"
