import kafkajs, { type PartitionAssigner } from 'kafkajs';
import { assignPartitions } from '../assigner.js';

const { AssignerProtocol, PartitionAssigners } = kafkajs;

/** Under the name of kafkajs's own, so that it can join a group whose other members have that. */
export const bySubscription: PartitionAssigner = (context) => ({
  ...PartitionAssigners.roundRobin(context),
  async assign({ members }) {
    const { cluster } = context;
    const all = members.map(({ memberId: id, memberMetadata }) => ({
      id,
      topics: AssignerProtocol.MemberMetadata.decode(memberMetadata)?.topics ?? [],
    }));
    await cluster.addMultipleTargetTopics(all.flatMap(({ topics }) => topics));
    const shares = assignPartitions(all, (topic) => cluster.findTopicPartitionMetadata(topic).length);
    return Array.from(shares, ([memberId, share]) => ({
      memberId,
      memberAssignment: AssignerProtocol.MemberAssignment.encode({
        version: 0,
        assignment: Object.fromEntries(share),
        userData: Buffer.alloc(0),
      }),
    }));
  },
});
