# One image for every service and command. Build it from the repository's root.
FROM node:22.21.1-bookworm-slim AS base
WORKDIR /app

FROM base AS build
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM base
# Without the limit, glibc keeps what worker threads have freed in eight arenas for each core.
ENV NODE_ENV=production MALLOC_ARENA_MAX=2
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY package.json ./
COPY infra/migrations infra/migrations
COPY schemas/responses.json schemas/
USER node
EXPOSE 8484
ENTRYPOINT ["node", "dist/adkeep.js"]
