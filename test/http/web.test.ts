import { httpConformance } from '../conformance/http.js';

await httpConformance('web');
