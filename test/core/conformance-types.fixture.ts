// An adapter for another broker, its harness and a wrapped store compile against the published types.
import '../conformance/third-party/broken.js';
