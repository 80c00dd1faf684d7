# One worker, a key to check, and no database or callbacks: it stores nothing.
model_list:
  - model_name: deepseek-flash
    litellm_params:
      model: deepseek/deepseek-flash
      api_base: os.environ/PROVIDER_URL
      api_key: scripted
general_settings:
  master_key: os.environ/LITELLM_MASTER_KEY
