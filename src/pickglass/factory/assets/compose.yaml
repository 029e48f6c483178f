# On each machine: PICKGLASS_TOKEN=... docker compose up --detach MACHINE
name: "pickglass-{{ bundle.name }}"
services:
{%- for name, machine in bundle.factory.machines.items() %}
  "{{ name }}":
    image: "{{ bundle.host.tag }}"
    pull_policy: never
    profiles: ["{{ name }}"]
    command: [serve, --host, 0.0.0.0, --port, "3000"]
    restart: unless-stopped
    ports:
      - {host_ip: {{ machine.host | tojson }}, published: "{{ machine.port }}", target: 3000}
    environment:
      BENTOML_DO_NOT_TRACK: "true"
      MALLOC_ARENA_MAX: "2"
      PICKGLASS_BUNDLE: /bundle
      PICKGLASS_DATA: /data
      PICKGLASS_MACHINE: "{{ name }}"
      PICKGLASS_TOKEN: ${PICKGLASS_TOKEN:?a container listens beyond its own loopback, so it needs a token}
    volumes:
      - .:/bundle:ro
      - records-{{ name }}:/data
{%- endfor %}
volumes:
{%- for name in bundle.factory.machines %}
  records-{{ name }}: {}
{%- endfor %}
