# vLLM and lexiprobe side by side, on a machine with an NVIDIA GPU:
#
#   MODEL=Qwen/Qwen2.5-7B-Instruct SWEEP_DIR=./my-study UID_GID="$(id -u):$(id -g)" docker compose run --rm lexiprobe
#   docker compose down
#
# In SWEEP_DIR/sweep.toml, give that model provider = "vllm" and base_url = "http://vllm:8000/v1".
# The cache and the results are written beside the sweep file.
services:
  vllm:
    image: vllm/vllm-openai:${VLLM_TAG:-v0.31.0}
    command:
      - ${MODEL:-Qwen/Qwen2.5-7B-Instruct}
      - --enable-auto-tool-choice
      - --tool-call-parser=${TOOL_PARSER:-hermes}
      - --enable-prompt-tokens-details
    environment:
      - HF_TOKEN
    ipc: host
    volumes:
      - models:/root/.cache/huggingface
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health')"]
      interval: 5s
      start_period: 30m

  lexiprobe:
    build: .
    command: [run, sweep.toml]
    user: ${UID_GID:-1000:1000}
    volumes:
      - ${SWEEP_DIR:-.}:/data
    depends_on:
      vllm:
        condition: service_healthy
    # Time for the replies in flight to land.
    stop_grace_period: 5m

volumes:
  models:
