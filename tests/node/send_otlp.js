// Usage: send_otlp.js proto|http. The exporter reads its settings from the environment.
const { context, trace } = require('@opentelemetry/api')
const { OTLPLogExporter } = require(`@opentelemetry/exporter-logs-otlp-${process.argv[2]}`)
const { detectResources, envDetector } = require('@opentelemetry/resources')
const { BatchLogRecordProcessor, LoggerProvider } = require('@opentelemetry/sdk-logs')

const provider = new LoggerProvider({
  resource: detectResources({ detectors: [envDetector] }),
  processors: [new BatchLogRecordProcessor({ exporter: new OTLPLogExporter() })]
})
const logger = provider.getLogger('checkout', '1.2')
const span = { traceId: '5b8efff798038103d269b633813fc60c', spanId: 'eee19b7ec3c1b174', traceFlags: 1 }

logger.emit({
  body: 'card declined',
  severityNumber: 17,
  timestamp: new Date('2026-01-12T09:30:00.250Z'),
  attributes: { order: 42, took: 1.5, retried: true, tags: ['a', 'ü'] },
  context: trace.setSpanContext(context.active(), span)
})
for (let i = 0; i < 600; i++) logger.emit({ body: `record ${i}`, severityText: 'DEBUG' })
provider.shutdown()
