// Usage: send_loki.js winston-protobuf|winston-json|pino URL TOKEN
const [client, host, token] = process.argv.slice(2)
const labels = { app: 'shop', host: 'web-1', region: 'eu' }
const headers = { Authorization: `Bearer ${token}` }

if (client === 'pino') {
  const pino = require('pino')
  const stream = require('pino-loki').pinoLoki({ host, labels, headers, batching: false })
  pino({ base: null }, stream).warn({ order: 42 }, 'card declined')
} else {
  const winston = require('winston')
  const LokiTransport = require('winston-loki')
  const json = client === 'winston-json'
  const format = winston.format.json()
  const transport = new LokiTransport({ host, labels, headers, json, format, batching: false })
  // It turns to JSON in silence if it cannot load snappy.
  require('assert').equal(transport.batcher.options.json, json)
  winston.createLogger({ transports: [transport] }).warn('card declined', { order: 42 })
}
