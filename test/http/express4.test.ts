import { httpConformance } from '../conformance/http.js';

await httpConformance('express4');
