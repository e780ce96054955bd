import type { FastifyInstance, RouteHandlerMethod } from 'fastify';

export { once, saveCharge } from './shared.js';
export declare const app: FastifyInstance;
export declare const sendMail: RouteHandlerMethod;
export declare const logIn: RouteHandlerMethod;

declare module 'fastify' {
  interface FastifyRequest {
    user: { id: string };
  }
}
