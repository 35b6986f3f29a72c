// Without `validatorUrl: null`, Swagger UI may send this service's address to an online validator.
SwaggerUIBundle({ url: "openapi.json", dom_id: "#explorer", validatorUrl: null, deepLinking: true });
